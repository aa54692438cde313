predicted = {"nbody": "pressure", "call": "a call", "stencil": "pressure"}
