package image

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
)

func fingerprint(ctx context.Context, src source) (string, error) {
	in := inputs{sha256.New()}
	if err := src.inputs(ctx, &in); err != nil {
		return "", err
	}
	return hex.EncodeToString(in.hash.Sum(nil)), nil
}

// inputs hashes a list of records.
type inputs struct{ hash hash.Hash }

// add quotes each word, so that two different lists never hash the same text.
func (in *inputs) add(words ...string) {
	fmt.Fprintf(in.hash, "%q\n", words)
}

func (in *inputs) addContent(label string, content io.Reader) error {
	sum := sha256.New()
	if _, err := io.Copy(sum, content); err != nil {
		return err
	}
	in.add(label, hex.EncodeToString(sum.Sum(nil)))
	return nil
}

func (in *inputs) addFile(label, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return in.addContent(label, file)
}

func (in *inputs) addFileIfPresent(label, path string) error {
	if err := in.addFile(label, path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
