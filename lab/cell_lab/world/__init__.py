"""The closed loop with no hardware: a table with toys, the arm and its camera, and a caregiver."""
