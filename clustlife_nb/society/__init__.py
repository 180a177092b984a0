"""Who is with whom: contacts, stays, convoys, fissions and the network."""
