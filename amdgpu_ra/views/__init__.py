"""Tables, plots and widgets. They read results and events, and decide nothing again."""
