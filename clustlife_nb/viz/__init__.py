"""Pictures and apps. Nothing here is imported until it is used."""
