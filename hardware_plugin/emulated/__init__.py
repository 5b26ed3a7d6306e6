"""The twin behind the real protocols: a servo bus, sound cards and a Panda that the real drivers can open."""
