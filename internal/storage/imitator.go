package storage

// Imitator is a store whose files and folders have owners and permissions of their own.
type Imitator interface {
	// Imitate prepares the creation of a file in another folder than the one that it replaces. The new folders take the
	// access of the model's, level by level from the file up, and the files in the last of them take the model's.
	Imitate(name, model string)
}
