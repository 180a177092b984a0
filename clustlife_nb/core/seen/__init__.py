"""What was seen: the two questions that lost fixes raise, each answered once for every table.

- `doubt`: could a lost fix explain this change? That is what "censored" means.
- `risk`: could this step have been seen, whatever happened in it?

`picture` says where a lost member is taken to be, and `steps` puts the answers on a block.
"""
