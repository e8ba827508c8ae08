package serving_test

import (
	"log"
	"net/http"

	"github.com/staghorn-ml/staghorn/savedmodels/serving"
)

func ExampleServer() {
	models, err := serving.New([]serving.Model{{Name: "coral", Path: "runs/coral"}}, serving.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer models.Close()
	http.Handle("/ml/", http.StripPrefix("/ml", models))
	log.Println(http.ListenAndServe("localhost:8080", nil))
}
