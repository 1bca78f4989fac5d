package modeltest

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"net/http"
	"slices"
	"strings"
	"unicode"
)

func readEmbeddings(req *Request) error {
	var body struct {
		Model      string
		Input      json.RawMessage
		Dimensions int
		Format     string `json:"encoding_format"`
	}
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return err
	}
	req.Model, req.Inputs, req.Dimensions, req.wantsBase64 = body.Model, []string{""}, body.Dimensions, body.Format == "base64"
	readable := json.Unmarshal(body.Input, &req.Inputs[0]) == nil || json.Unmarshal(body.Input, &req.Inputs) == nil
	if !readable || len(req.Inputs) == 0 || len(req.Inputs) > 2048 || slices.Contains(req.Inputs, "") {
		return errors.New("input: must be 1 to 2048 texts, none of them empty")
	}
	if body.Dimensions < 0 {
		return errors.New("dimensions: must be 1 or more")
	}
	return nil
}

func writeEmbeddings(w http.ResponseWriter, req Request, reply Reply) {
	if reply.Vectors == nil {
		for _, text := range req.Inputs {
			reply.Vectors = append(reply.Vectors, countWords(text, cmp.Or(req.Dimensions, 64)))
		}
	}
	data := []object{}
	for i, vector := range reply.Vectors {
		data = append(data, object{"object": "embedding", "index": i, "embedding": vector})
		if req.wantsBase64 { // as which JSON writes bytes
			data[i]["embedding"], _ = binary.Append(nil, binary.LittleEndian, vector)
		}
	}
	tokens := reply.cost(len(req.Body), 0).Prompt
	writeJSON(w, http.StatusOK, object{
		"object": "list", "model": req.Model, "data": data,
		"usage": object{"prompt_tokens": tokens, "total_tokens": tokens},
	})
}

// countWords returns a vector that is near those of texts with the same words, and never zero.
func countWords(text string, size int) []float32 {
	vector := make([]float32, size)
	vector[0] = 0.01
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N) }) {
		vector[crc32.ChecksumIEEE([]byte(word))%uint32(size)]++
	}
	return vector
}
