package history

import (
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"regexp"
	"slices"

	"golang.org/x/crypto/bcrypt"
)

// hasDigestIn looks for what the template functions sha1sum, sha256sum and sha512sum make of a text.
func hasDigestIn(data []string, text string) bool {
	plain := []byte(text)
	digests := []string{fmt.Sprintf("%x", sha1.Sum(plain)), fmt.Sprintf("%x", sha256.Sum256(plain)), fmt.Sprintf("%x", sha512.Sum512(plain))}
	return text != "" && slices.ContainsFunc(digests, func(digest string) bool { return isIn(data, digest) })
}

// bcryptHash is what the template functions bcrypt and htpasswd make. They always take the cost 10.
var bcryptHash = regexp.MustCompile(`\$2a\$10\$[./A-Za-z0-9]{53}`)

func bcryptHashes(data []string) (hashes []string) {
	for _, text := range data {
		hashes = append(hashes, bcryptHash.FindAllString(text, -1)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(hashes)))
}

// isHashedIn reports whether one of the bcrypt hashes was made from the text.
func isHashedIn(hashes []string, text string) bool {
	return slices.ContainsFunc(hashes, func(hash string) bool { return bcrypt.CompareHashAndPassword([]byte(hash), []byte(text)) == nil })
}
