"""SearchMemories, as small stages that every index shares."""
