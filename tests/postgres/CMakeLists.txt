# The PostgreSQL client, against a real server.
