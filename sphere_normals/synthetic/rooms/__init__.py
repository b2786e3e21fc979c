"""What is where: shapes, materials, furniture and the rooms that hold them."""
