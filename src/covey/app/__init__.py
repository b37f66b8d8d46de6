"""The whole job in a browser. It holds no analysis: each control changes an option, and the stages do the rest."""
