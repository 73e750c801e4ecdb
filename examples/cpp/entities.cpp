// Finds entities with an exported tagger. With onnxruntime in the folder ORT:
//
//   micromamba create -y -p "$ORT" -c conda-forge onnxruntime-cpp
//   make ORT="$ORT"
//   ./entities ner.onnx "Ann Lee saw Paris" "乔布斯在加州创办了苹果公司"
#include <onnxruntime_cxx_api.h>

#include <iostream>
#include <string>
#include <vector>

struct Entity {
  std::string label;
  int64_t start, end;
};

// Offsets count code points. In UTF-8, a byte of the form 10xxxxxx continues one.
std::string cut(const std::string& text, int64_t start, int64_t end) {
  std::string part;
  int64_t point = -1;
  for (char byte : text) {
    point += (byte & 0xC0) != 0x80;
    if (start <= point && point < end) part += byte;
  }
  return part;
}

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("Usage: entities MODEL.onnx TEXT...");
  Ort::Env environment;
  Ort::Session session(environment, argv[1], Ort::SessionOptions());

  int64_t batch = argc - 2;
  Ort::AllocatorWithDefaultOptions allocator;
  auto texts = Ort::Value::CreateTensor(allocator, &batch, 1, ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
  texts.FillStringTensor(argv + 2, batch);
  const char *inputs[] = {"text"}, *names[] = {"tags", "offsets", "length"};
  auto outputs = session.Run(Ort::RunOptions(), inputs, &texts, 1, names, 3);
  int64_t width = outputs[0].GetTensorTypeAndShapeInfo().GetShape()[1];
  const int64_t *offsets = outputs[1].GetTensorData<int64_t>(), *lengths = outputs[2].GetTensorData<int64_t>();

  for (int64_t row = 0; row < batch; row++) {
    std::vector<Entity> entities;
    std::string inside;
    for (int64_t at = row * width; at < row * width + lengths[row]; at++) {
      std::string tag = outputs[0].GetStringTensorElement(at), label = tag == "O" ? "" : tag.substr(2);
      if (tag == "I-" + inside) entities.back().end = offsets[2 * at + 1];
      else if (tag != "O") entities.push_back({label, offsets[2 * at], offsets[2 * at + 1]});
      inside = label;
    }
    for (auto& [label, start, end] : entities) {
      std::cout << row << '\t' << label << '\t' << start << '\t' << end << '\t' << cut(argv[2 + row], start, end) << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
