package builtin

import (
	"encoding/base64"
	"path"
	"unicode/utf8"

	"github.com/alchemy/alchemy/compiler/internal/digest"
	"github.com/alchemy/alchemy/compiler/internal/source"
	"github.com/alchemy/alchemy/internal/manifest"
)

const (
	// filesAnnotation rolls the pods when a file changes.
	filesAnnotation = "checksum/files"
	filesVolume     = "alchemy-files"
	maxConfigMap    = 1 << 20
)

// mountFiles puts the local files in a ConfigMap, and mounts each by itself, so that it hides none of the image's.
func (w *workload) mountFiles() {
	text, binary, size := fields{}, fields{}, 0
	var mounts []any
	for _, f := range w.spec.Get("files").Sorted() {
		data, err := manifest.ReadFile(source.LocalPath(w.dir, f.Value.Text))
		if err != nil {
			w.fail(f.Value, err)
			continue
		}
		if size += len(data); size > maxConfigMap {
			w.report.Add(f.Value, "the files come to more than the 1 MiB that a ConfigMap holds", "put large files in the image")
			return
		}
		key := dataKey(path.Base(f.Key.Text), f.Key.Text)
		if utf8.Valid(data) {
			text[key] = string(data)
		} else {
			binary[key] = base64.StdEncoding.EncodeToString(data)
		}
		mounts = append(mounts, fields{"name": filesVolume, "mountPath": f.Key, "subPath": key, "readOnly": true})
	}
	if len(mounts) == 0 {
		return
	}
	name, content := w.name.Text+"-files", fields{}
	setFilled(content, "data", text)
	setFilled(content, "binaryData", binary)
	w.annotations[filesAnnotation] = digest.Of(content)
	w.add(w.object("v1", "ConfigMap", w.text(name), content))
	w.container["volumeMounts"] = mounts
	w.pod["volumes"] = []any{fields{"name": filesVolume, "configMap": fields{"name": name}}}
}
