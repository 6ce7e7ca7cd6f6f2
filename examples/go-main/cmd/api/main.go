// Command api greets whoever asks.
package main

import (
	"fmt"
	"log"
	"net/http"
	"os"

	"example.com/go-main/greeting"
)

func main() {
	http.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, greeting.For(r.URL.Query().Get("name")))
	})
	// Alchemy sets PORT to the resource's port.
	log.Fatal(http.ListenAndServe(":"+os.Getenv("PORT"), nil))
}
