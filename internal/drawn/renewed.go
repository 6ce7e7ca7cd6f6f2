package drawn

import (
	"crypto/tls"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"
)

// renewed tells the spans that are drawn again at each change: salted hashes, certificates and their keys.
type renewed struct{ certificates []string }

var (
	saltedHash = regexp.MustCompile(bcryptPattern)
	// lineBreak takes in what a template adds to a PEM block that it indents or quotes.
	lineBreak = regexp.MustCompile(`(\\n|\n)\s*`)
)

func findRenewed(fields []*field) (r renewed) {
	for _, f := range fields {
		for _, found := range block.FindAllString(f.text[0], -1) {
			if pem := asPEM(found); isCertificate(pem) {
				r.certificates = append(r.certificates, pem)
			}
		}
	}
	return r
}

func (r renewed) has(span string) bool {
	pem := asPEM(span)
	return saltedHash.MatchString(span) || isCertificate(pem) || slices.ContainsFunc(r.certificates, func(certificate string) bool {
		_, err := tls.X509KeyPair([]byte(certificate), []byte(pem))
		return err == nil
	})
}

func isCertificate(pem string) bool { return strings.Contains(pem, "-----BEGIN CERTIFICATE-----") }

func asPEM(text string) string {
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
		text = string(decoded)
	}
	return lineBreak.ReplaceAllString(text, "\n")
}

// rehash replaces each salted hash of a fresh text with a new hash of the text that is kept.
func rehash(text string, draws []draw) string {
	return saltedHash.ReplaceAllStringFunc(text, func(hash string) string {
		for _, d := range draws {
			if bcrypt.CompareHashAndPassword([]byte(hash), []byte(d.fresh[0])) != nil {
				continue
			}
			// Templates hash at the default cost. bcrypt reads no more than this of a password.
			const longest = 72
			again, _ := bcrypt.GenerateFromPassword([]byte(d.kept[:min(len(d.kept), longest)]), bcrypt.DefaultCost)
			// A template may have changed the variant's letter, which changes nothing else.
			return hash[:strings.LastIndexByte(hash, '$')] + string(again[strings.LastIndexByte(string(again), '$'):])
		}
		return hash
	})
}
