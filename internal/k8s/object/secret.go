package object

import "encoding/base64"

// SecretValues returns a Secret's values by key, decoded. As on the server, stringData wins over data.
// A value of data that is not base64 is returned as it is. It returns nil for any other object.
func SecretValues(body map[string]any) map[string]string {
	if !KeyOf(body).Is(Secret) {
		return nil
	}
	values := map[string]string{}
	for key, value := range Field[map[string]any](body, "data") {
		values[key], _ = value.(string)
		if decoded, err := base64.StdEncoding.DecodeString(values[key]); err == nil {
			values[key] = string(decoded)
		}
	}
	for key, value := range Field[map[string]any](body, "stringData") {
		values[key], _ = value.(string)
	}
	return values
}
