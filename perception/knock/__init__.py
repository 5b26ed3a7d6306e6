"""The material of an object, from an ordinary recording of a knock on it. See docs/twin-to-real.md."""
