package applier_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for a server, so more can run at once than there are cores. -parallel still overrides this.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	flag.Parse()
	if testing.Short() {
		// An Example cannot skip itself.
		fmt.Println("Example is skipped with -short: it needs an API server")
		if err := flag.Set("test.skip", strings.TrimPrefix(flag.Lookup("test.skip").Value.String()+"|^Example$", "|")); err != nil {
			panic(err)
		}
	}
	os.Exit(testcluster.Main(m))
}

// testKubeconfig is for the Example, which has no test to fail.
func testKubeconfig() string {
	path, err := testcluster.BareKubeconfig()
	if err != nil {
		panic(err)
	}
	return path
}
