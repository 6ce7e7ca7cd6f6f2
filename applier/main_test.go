package applier_test

import (
	"os"
	"testing"

	"github.com/alchemy/alchemy/internal/testcluster"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Main(m)) }
