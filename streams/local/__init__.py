"""Runs the stages on one server with no Kafka: files in, and RocksDB alone for the state.

server    starts and stops the process, and is what the web view sees
pipeline  passes new lines through all the stages, and commits in one write
rounds    what one such write holds
intake    the first half of a round
backlog   a second process for that half, while there is much to read
tailing   which lines of which files are new, whatever has rotated them
store     the RocksDB database, and the orders that wait beside it
"""
