"""All that leans on private parts of Faust and aiokafka, whose versions are therefore pinned."""
