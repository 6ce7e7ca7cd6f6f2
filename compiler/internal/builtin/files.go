package builtin

import (
	"encoding/base64"
	"path"
	"unicode/utf8"

	"github.com/alchemy/alchemy/compiler/internal/digest"
	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

const (
	// filesAnnotation rolls the pods when a file changes.
	filesAnnotation = "checksum/files"
	filesVolume     = "alchemy-files"
	secretsVolume   = "alchemy-secrets"
	maxConfigMap    = 1 << 20
)

// mountFiles mounts each file by itself, so that it hides none of the image's.
func (w *workload) mountFiles() {
	var local, secret []tree.Field
	for _, f := range w.spec.Get("files").Sorted() {
		switch {
		case shape.HoldsSecret(f.Value):
			secret = append(secret, f)
		case f.Value.Parts != nil:
			w.report.Add(f.Value, f.Value.Text+" is known only at apply time, and a local file is read before", "name a local file, or a ${secret.NAME}")
		default:
			local = append(local, f)
		}
	}
	w.mountLocalFiles(local)
	w.mountSecrets(secret)
}

// mountLocalFiles puts the files in a ConfigMap.
func (w *workload) mountLocalFiles(files []tree.Field) {
	text, binary, size := fields{}, fields{}, 0
	for _, f := range files {
		data, err := userfile.Read(userfile.Path(w.dir, f.Value.Text))
		if err != nil {
			w.fail(f.Value, err)
			continue
		}
		if size += len(data); size > maxConfigMap {
			w.report.Add(f.Value, "the files come to more than the 1 MiB that a ConfigMap holds", "put large files in the image")
			return
		}
		key := w.mount(filesVolume, f.Key)
		if utf8.Valid(data) {
			text[key] = string(data)
		} else {
			binary[key] = base64.StdEncoding.EncodeToString(data)
		}
	}
	if len(text)+len(binary) == 0 {
		return
	}
	name, content := w.name.Text+"-files", fields{}
	setUnlessEmpty(content, "data", text)
	setUnlessEmpty(content, "binaryData", binary)
	w.annotations[filesAnnotation] = digest.Of(content)
	w.add(w.object("v1", "ConfigMap", w.text(name), content))
	addItem(w.pod, "volumes", fields{"name": filesVolume, "configMap": fields{"name": name}})
}

// mountSecrets puts the values in the workload's Secret. The volume has only those keys.
func (w *workload) mountSecrets(files []tree.Field) {
	var items []any
	for _, f := range files {
		key := w.mount(secretsVolume, f.Key)
		w.secrets[key], items = f.Value, append(items, fields{"key": key, "path": key})
	}
	if len(items) > 0 {
		addItem(w.pod, "volumes", fields{"name": secretsVolume, "secret": fields{"secretName": w.secretName(), "items": items}})
	}
}

// mount returns the key of the volume that the container sees at the path.
func (w *workload) mount(volume string, at *tree.Node) (key string) {
	key = dataKey(path.Base(at.Text), at.Text)
	addItem(w.container, "volumeMounts", fields{"name": volume, "mountPath": at, "subPath": key, "readOnly": true})
	return key
}

func addItem(draft fields, list string, item fields) {
	items, _ := draft[list].([]any)
	draft[list] = append(items, item)
}
