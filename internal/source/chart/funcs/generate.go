package funcs

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/Masterminds/sprig/v3"
)

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

var sprigFuncs = sync.OnceValue(sprig.GenericFuncMap)

// passwords has the repeatable version of each function that returns random text. It has the form of the real result.
var passwords = map[string]func(s seed, args []reflect.Value) any{
	"randAlphaNum": textOf(letters + digits),
	"randAscii":    textOf(letters + digits), // with no symbols, no template escapes it
	"randAlpha":    textOf(letters),
	"randNumeric":  textOf(digits),
	"randBytes": func(s seed, args []reflect.Value) any {
		return base64.StdEncoding.EncodeToString([]byte(s.text(letters, int(args[0].Int()))))
	},
	"randInt": func(s seed, args []reflect.Value) any {
		return int(args[0].Int()) + s.below(int(args[1].Int()-args[0].Int()))
	},
	"uuidv4": func(s seed, _ []reflect.Value) any {
		hex := s.text(digits+"abcdef", 30)
		return fmt.Sprintf("%s-%s-4%s-8%s-%s", hex[:8], hex[8:12], hex[12:15], hex[15:18], hex[18:])
	},
	"shuffle": func(s seed, args []reflect.Value) any {
		runes := []rune(args[0].String())
		rand.New(s.source).Shuffle(len(runes), reflect.Swapper(runes))
		if s.shift > 0 {
			slices.Reverse(runes)
		}
		return string(runes)
	},
	"genPrivateKey": func(s seed, _ []reflect.Value) any { return pem("PRIVATE KEY", s.text(letters, 64)) },
}

// renewed are the functions whose results depend on their arguments as well as on chance, so that an old result cannot be kept.
var renewed = []string{
	"bcrypt", "htpasswd", "encryptAES", "buildCustomCert",
	"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

// seed gives the repeatable choices of one call. A shift of 1 changes each of them.
type seed struct {
	source *rand.ChaCha8
	shift  int
}

func (s seed) below(n int) int { return (rand.New(s.source).IntN(n) + s.shift) % n }

func (s seed) text(alphabet string, length int) string {
	text := make([]byte, max(length, 0))
	for n := range text {
		text[n] = alphabet[s.below(len(alphabet))]
	}
	return string(text)
}

func textOf(alphabet string) func(seed, []reflect.Value) any {
	return func(s seed, args []reflect.Value) any { return s.text(alphabet, int(args[0].Int())) }
}

func pem(label, body string) string {
	return fmt.Sprintf("-----BEGIN %s-----\n%s\n-----END %[1]s-----\n", label, body)
}

// generator wraps one of Sprig's functions, with the same signature, for one site in the templates.
func (s *Set) generator(name, site string) any {
	original := reflect.ValueOf(sprigFuncs()[name])
	return reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
		value := Generated{Site: site, InHelper: s.helpers[site], Renewed: passwords[name] == nil}
		value.Item, value.Names = s.item()
		call := strings.TrimSpace(site + " " + value.Item)
		s.calls[call]++
		value.ID = fmt.Sprint(call, "#", s.calls[call])
		var results []reflect.Value
		if s.options.Repeatable {
			results = s.repeat(name, value.ID, args, original.Type())
		} else {
			results = original.Call(args)
		}
		s.record(value, args, results[0])
		return results
	}).Interface()
}

func (s *Set) repeat(name, id string, args []reflect.Value, signature reflect.Type) []reflect.Value {
	results := make([]reflect.Value, signature.NumOut())
	for n := range results {
		results[n] = reflect.New(signature.Out(n)).Elem()
	}
	if password := passwords[name]; password != nil {
		random := seed{source: rand.NewChaCha8(sha256.Sum256([]byte(id)))}
		if s.options.VaryPasswords {
			random.shift = 1
		}
		results[0].Set(reflect.ValueOf(password(random, args)))
		return results
	}
	digest := func(part string) string {
		return fmt.Sprintf("%x", sha512.Sum512_256(fmt.Appendln(nil, id, part, s.options.VaryRenewed, textsOf(args))))
	}
	switch name {
	case "bcrypt":
		results[0].SetString("$2a$10$" + digest("")[:53])
	case "htpasswd":
		results[0].SetString(args[0].String() + ":$2a$10$" + digest("")[:53])
	case "encryptAES":
		results[0].SetString(digest(""))
	case "buildCustomCert":
		for n, field := range []string{"Cert", "Key"} {
			decoded, _ := base64.StdEncoding.DecodeString(args[n].String()) // the real render reports bad input
			results[0].FieldByName(field).SetString(string(decoded))
		}
	default:
		results[0].FieldByName("Cert").SetString(pem("CERTIFICATE", digest("certificate")))
		results[0].FieldByName("Key").SetString(pem("RSA PRIVATE KEY", digest("key")))
	}
	return results
}

func textsOf(args []reflect.Value) (texts []string) {
	for _, arg := range args {
		texts = append(texts, fmt.Sprint(arg.Interface()))
	}
	return texts
}

func (s *Set) record(value Generated, args []reflect.Value, result reflect.Value) {
	value.Text = fmt.Sprint(result.Interface())
	if result.Kind() == reflect.Struct {
		value.Text = result.FieldByName("Key").String()
		// A key or a name that goes into a certificate is renewed with it.
		for n, earlier := range s.usage.Generated {
			if slices.Contains(textsOf(args), earlier.Text) {
				s.usage.Generated[n].Renewed = true
			}
		}
	}
	s.usage.Generated = append(s.usage.Generated, value)
}

// keep ends the pipeline of the password that was generated last. It records the result, or returns the text to keep in its place.
func (s *Set) keep(result any) any {
	last := &s.usage.Generated[len(s.usage.Generated)-1]
	text, isKept := s.options.Keep[last.ID]
	if _, isNumber := result.(int); isKept && !isNumber {
		result = text
	} else if number, err := strconv.Atoi(strings.TrimSpace(text)); err == nil {
		result = number
	}
	last.Text = fmt.Sprint(result)
	return result
}
