package schema

// LateValue is a value in a body, or in a chart's values, that is known only at apply time. Until then a string stands there.
type LateValue struct {
	// Pointer is a JSON pointer (RFC 6901) to the string.
	Pointer string   `json:"pointer"`
	Type    LateType `json:"type"`
	Parts   []Part   `json:"parts"`
}

// LateType says how a late value's joined parts are written.
type LateType string

// The types of late value. Only a value of an encrypted file is ever a number or a boolean.
const (
	LateString LateType = "string" // the parts joined as they are
	LateNumber LateType = "number"
	LateBool   LateType = "bool"
)

// Part is one piece of a late value.
type Part struct {
	Kind PartKind `json:"kind"`
	// Text is a text part itself, a secret's name, a JSON pointer into an encrypted file's list
	// of documents, or the host to use as the address on a cluster that assigns none.
	// For an encrypted input of a secretGenerator, it is "file", "binary" or "env:KEY".
	Text string `json:"text,omitempty"`
	// Resource is the id of the resource that the value comes from. It may be the late value's own.
	Resource string `json:"resource,omitempty"`
	// Object is the index, in that resource's Objects, that a UID, an address or a digest is of.
	// For an encrypted value it is the index in that resource's Encrypted.
	Object int `json:"object,omitempty"`
}

// PartKind says where a part's value comes from.
type PartKind string

// The kinds of part.
const (
	PartText    PartKind = "text"
	PartSecret  PartKind = "secret"  // an environment variable, or a key of the plan's Secrets
	PartUID     PartKind = "uid"     // an object's UID
	PartAddress PartKind = "address" // a LoadBalancer Service's host name or IP address
	PartImage   PartKind = "image"   // a built image, by digest
	PartDigest  PartKind = "digest"  // a keyed digest of an object, its late values filled
	PartOutput  PartKind = "output"  // the output, named by Text, of the stack that Resource reads

	PartEncrypted PartKind = "encrypted" // a value in one of the resource's own encrypted files

	PartField       PartKind = "field"       // the field, at the path Text, of the live object that Resource declares or reads
	PartSecretField PartKind = "secretField" // the same, for a field that is a secret
)
