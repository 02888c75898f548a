"""How far apart two curves are, also where one has gaps."""
