"""The bundled real data sets; README.md in this folder has their credits."""
