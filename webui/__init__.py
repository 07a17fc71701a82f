"""The site and its HTTP API. `app.create_app` makes the WSGI application, and `server.Server` runs it."""
