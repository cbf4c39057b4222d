"""One blueprint per page. `panguan.web.console.PAGES` registers each with its required role."""
