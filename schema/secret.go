package schema

// SecretFile is a file that secrets are read from at apply time.
type SecretFile struct {
	// Path is absolute, or relative to the stack's folder.
	Path string `json:"path"`
	// Ciphertext is the file as SOPS wrote it. A file that is not encrypted has none, and is read from Path.
	Ciphertext string `json:"ciphertext,omitempty"`
}

// IsSecret reports whether the part's value must never be shown or stored.
func (p Part) IsSecret() bool {
	return p.Kind == PartSecret || p.Kind == PartEncrypted || p.Kind == PartSecretField
}

// IsField reports whether the part's value is read from a live object.
func (p Part) IsField() bool { return p.Kind == PartField || p.Kind == PartSecretField }
