package fetch

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

var (
	// userInfo matches what comes between :// and @. An SSH user name with no password is no credential.
	userInfo = regexp.MustCompile(`(?i)(\b(?:https?|oci)://)([^/\s"]*)@|(://)([^/\s"@:]*:[^/\s"]*|` + unescapedPassword + `)@`)
	query    = regexp.MustCompile(`(://[^\s"'?]*\?)([^\s"']*)`)
)

// unescapedPassword has a slash, as one in base64 often does. The address is then invalid, since no port follows
// the first colon, and the error that says so must not quote it.
const unescapedPassword = `[^/\s"@:\[]*:(?:/|\d*[^\d/\s"'?#@,])[^\s"@]*(?:@[^/\s"]*)?`

// WithoutCredentials drops the parts of an address that may hold a password or a token.
func WithoutCredentials(address string) string {
	address, _, _ = strings.Cut(userInfo.ReplaceAllString(address, "$1$3"), "?")
	return address
}

// Redact writes stars over the credentials and the query of every address in a text, unless they are references.
// Everything else keeps its column.
func Redact(text string) string {
	for _, pattern := range []*regexp.Regexp{userInfo, query} {
		text = pattern.ReplaceAllStringFunc(text, func(match string) string {
			start, secret := split(pattern, match)
			if strings.Contains(secret, "${") {
				return match
			}
			return start + strings.Repeat("*", utf8.RuneCountInString(secret)) + match[len(start)+len(secret):]
		})
	}
	return text
}

// split returns the secret that one of the patterns finds, and the part of the match before it.
func split(pattern *regexp.Regexp, text string) (start, secret string) {
	parts := append(pattern.FindStringSubmatch(text), make([]string, 5)...)
	return parts[1] + parts[3], parts[2] + parts[4]
}

// Reveals reports whether a text is a whole word of the credentials in the source's address, or has all of them.
func (u Use) Reveals(text string) bool {
	_, login := split(userInfo, u.address)
	_, parameters := split(query, u.address)
	if text == "" || login+parameters == "" {
		return false
	}
	word, err := regexp.Compile(`(^|[^\pL\pN])` + regexp.QuoteMeta(text) + `($|[^\pL\pN])`)
	return err == nil && word.MatchString(login+" "+parameters) ||
		login != "" && strings.Contains(text, login+"@") || parameters != "" && strings.Contains(text, "?"+parameters)
}
