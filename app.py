"""`python app.py` serves. `app` is the WSGI object, for a server of your own."""

import sys

if __name__ == "__main__":
    from panguan.cli import main

    main(["serve", *sys.argv[1:]], prog_name="panguan")
else:
    from panguan.web.app import create_app

    app = create_app()
