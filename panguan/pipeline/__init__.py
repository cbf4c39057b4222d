"""The path of every decision: middleware, rule evaluation, model calls and the ledger commit."""
