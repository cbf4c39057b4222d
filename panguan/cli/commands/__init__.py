"""One module for each command. Each imports the service only when it runs, so that `--help` is fast and `serve` can
patch the standard library for gevent first."""
