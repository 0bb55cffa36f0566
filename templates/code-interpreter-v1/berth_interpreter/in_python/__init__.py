"""What is loaded into ipykernel. Nothing here imports a library that no cell has asked for."""
