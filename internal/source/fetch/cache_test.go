package fetch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestACopiedCheckoutIsReadInFullOnlyOnce(t *testing.T) {
	c := &cache{dir: t.TempDir()}
	dir, err := c.checkout("abc", func(dir string) error { return os.WriteFile(filepath.Join(dir, "a"), []byte("one"), 0o600) })
	if err != nil {
		t.Fatal(err)
	}
	entry, file := filepath.Dir(dir), filepath.Join(dir, "a")
	if err := os.Chtimes(file, time.Time{}, time.Unix(1, 0)); err != nil || !isIntact(entry) {
		t.Fatalf("a new time alone damages the checkout (%v)", err)
	}
	stats, _ := sumTree(dir, false)
	if sums, _ := os.ReadFile(filepath.Join(entry, checkoutSums)); !strings.HasPrefix(string(sums), stats+" ") {
		t.Errorf("the new time was not recorded: %s", sums)
	}
	if err := os.WriteFile(file, []byte("two"), 0o600); err != nil || isIntact(entry) {
		t.Errorf("an edit went unnoticed (%v)", err)
	}
}
