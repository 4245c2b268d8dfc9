# The Redis client, against real servers and scripted ones.
