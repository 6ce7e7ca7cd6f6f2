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

	"github.com/alchemy/alchemy/schema"
)

func fingerprint(ctx context.Context, src source) (string, error) {
	return inputs{hash: sha256.New()}.of(ctx, src)
}

// FingerprintWithoutGit is Fingerprint for comparing two checkouts. It reads nothing under .git.
func FingerprintWithoutGit(ctx context.Context, dir string, s schema.ImageSource) (string, error) {
	src, err := open(dir, s)
	if err != nil {
		return "", err
	}
	return inputs{hash: sha256.New(), skipsGit: true}.of(ctx, src)
}

func (in inputs) of(ctx context.Context, src source) (string, error) {
	if err := src.inputs(ctx, &in); err != nil {
		return "", err
	}
	return hex.EncodeToString(in.hash.Sum(nil)), nil
}

// inputs hashes a list of records.
type inputs struct {
	hash     hash.Hash
	skipsGit bool
}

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
