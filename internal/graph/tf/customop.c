// Registers the one op type whose kernels are Go functions.
#include "_cgo_export.h"

static void *create(TF_OpKernelConstruction *construction) {
  int64_t id = 0;
  TF_Status *status = TF_NewStatus();
  TF_OpKernelConstruction_GetAttrInt64(construction, "function", &id, status);
  TF_DeleteStatus(status);
  return (void *)(intptr_t)id;
}

static void compute(void *id, TF_OpKernelContext *context) { staghorn_compute((intptr_t)id, context); }

static void give_back(void *, size_t, void *loan) { staghorn_give_back((uintptr_t)loan); }

TF_Tensor *staghorn_lend(const int64_t *sizes, int rank, void *data, size_t bytes, uintptr_t loan) {
  return TF_NewTensor(TF_FLOAT, sizes, rank, data, bytes, give_back, (void *)loan);
}

void staghorn_register(const char *name, TF_Status *status) {
  TF_OpDefinitionBuilder *op = TF_NewOpDefinitionBuilder(name);
  TF_OpDefinitionBuilderAddInput(op, "inputs: input_count * float");
  TF_OpDefinitionBuilderAddOutput(op, "outputs: output_count * float");
  TF_OpDefinitionBuilderAddAttr(op, "input_count: int");
  TF_OpDefinitionBuilderAddAttr(op, "output_count: int");
  TF_OpDefinitionBuilderAddAttr(op, "function: int");
  // Some ops change a variable in place, so TensorFlow's optimizer must not drop one whose outputs nobody reads.
  TF_OpDefinitionBuilderSetIsStateful(op, true);
  TF_OpDefinitionBuilderSetShapeInferenceFunction(op, TF_ShapeInferenceContextSetUnknownShape);
  TF_RegisterOpDefinition(op, status);
  if (TF_GetCode(status) == TF_OK) {
    TF_RegisterKernelBuilder(name, TF_NewKernelBuilder(name, "CPU", create, compute, nullptr), status);
  }
}
