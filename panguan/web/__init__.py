"""The HTTP face: the JSON API and the console. Only this package knows Flask."""
