package console

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"net/http"
	"sync"

	"sitehub/internal/hub/auth"
)

// assetsVersion is part of each asset's URL, so that browsers may keep it for good.
var assetsVersion = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "assets/*")
	for _, name := range names {
		content, _ := files.ReadFile(name)
		sum.Write(content)
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
})

func assetURL(name string) string { return path("assets", name) + "?v=" + assetsVersion() }

func serveAsset(w http.ResponseWriter, r *http.Request) {
	auth.SetHeaders(w.Header())
	if r.URL.Query().Get("v") == assetsVersion() {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, "assets/"+r.PathValue("file"))
}
