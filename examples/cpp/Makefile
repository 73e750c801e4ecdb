ORT ?= /usr/local
HEADERS := $(ORT)/include $(ORT)/include/onnxruntime $(ORT)/include/onnxruntime/core/session

entities: entities.cpp
	$(CXX) -std=c++17 $(HEADERS:%=-I%) $< -o $@ -L$(ORT)/lib -Wl,-rpath,$(ORT)/lib -lonnxruntime
