"""The guards that come with Sabot. `sabot.guards` exports them."""
