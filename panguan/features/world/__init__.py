"""Role-play worlds: a move is bound to entities, evaluated by the policy, and committed with its ledger row."""
