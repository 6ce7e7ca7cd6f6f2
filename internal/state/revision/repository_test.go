package revision

import "testing"

func TestAnOriginIsItsHostAndPath(t *testing.T) {
	for remote, want := range map[string]string{
		"https://ci:to/k@en@Git.example.com:8443/team/shop.git?token=x": "git.example.com/team/shop",
		"ssh://git@git.example.com:22/team/shop/":                       "git.example.com/team/shop",
		"git@git.example.com:team/shop.git":                             "git.example.com/team/shop",
		"file:///srv/shop.git":                                          "/srv/shop",
		"/srv/shop.git":                                                 "/srv/shop",
	} {
		if got := hostAndPath(remote); got != want {
			t.Errorf("%s: got %s, want %s", remote, got, want)
		}
	}
}
