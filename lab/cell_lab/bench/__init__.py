"""Speed, through the interfaces that users call and beside the peers. docs/speed.md has the figures."""
