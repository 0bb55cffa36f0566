control = model
