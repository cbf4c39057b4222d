"""The internals of llm_client.py. Other modules import these names from `panguan.llm_client`."""
