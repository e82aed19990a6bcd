# The libraries that dlprim is compared with: micromamba create -y -p DIR -f environment.yml
# TensorFlow is needed only by the scripts that name it, and installs best on its own: pip install tensorflow-cpu
channels: [conda-forge]
dependencies:
  - python=3.12
  - matplotlib-base
  - numpy
  - onnx=1.21
  - onnxruntime=1.24.*=*cpu*
  - onnxscript
  - pillow
  - py-opencv=4.13
  - pytorch=2.10.*=cpu*
  - scikit-image
  - timm
  - pip
  - pip: [openvino]
