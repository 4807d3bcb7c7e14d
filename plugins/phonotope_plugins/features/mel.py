"""The front ends on a mel filter bank: `logmel`, `mfcc` and `mfcc-context`.

Davis and Mermelstein (1980), with the mel scale and the deltas of the HTK Book.
"""

from dataclasses import fields

import numpy as np

from phonotope.plugin import Features, Floats, FrameStream, Graph, InputError
from phonotope_plugins.features import ContextParams, LogMelParams, MFCCParams
from phonotope_plugins.features.framing import ContextStream, ShortTime, onnx_context
from phonotope_plugins.features.mel_scale import (
    band_edges,
    band_floors,
    dct_rows,
    transform_size,
    triangles,
)
from phonotope_plugins.features.onnx_bands import band_powers

_DELTA_CONTEXT = 2


class LogMel(LogMelParams, ShortTime):
    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"mel{band + 1}" for band in range(self.bands))

    def stream(self) -> FrameStream:
        return self._filter_bank(0)

    def to_onnx(self, graph: Graph, samples: str) -> tuple[str, str]:
        filters = triangles(band_edges(self.bands, self.high_hz), transform_size(self.length))
        powers, variances = band_powers(
            graph,
            samples,
            self.step,
            np.hamming(self.length),
            self.preemphasis,
            filters,
        )
        powers = graph.op("Mul", powers, self.onnx_gains(graph, variances))
        logs = graph.op("Log", graph.op("Add", powers, band_floors(filters, self.masking_lags())))
        return logs, graph.frame_count(samples, self.length, self.step)

    def spectrum(self, row: Floats) -> tuple[Floats, Floats]:
        edges = band_edges(self.bands, self.high_hz)
        hertz = edges[1:-1]
        widths = (edges[2:] - edges[:-2]) / 2
        density = 10 / np.log(10) * self._log_bands(row) - 10 * np.log10(widths)
        return hertz, density - self.emphasis_db(hertz)

    def _log_bands(self, row: Floats) -> Floats:
        return row

    def _filter_bank(self, cepstra: int) -> FrameStream:
        # Imported late: the window builds front ends and must not load numba.
        from phonotope_plugins.features.filterbank import filter_bank

        bank = filter_bank(
            length=self.length,
            step=self.step,
            emphasis=self.preemphasis,
            bands=self.bands,
            high=self.high_hz,
            cepstra=cepstra,
            noise_lags=self.masking_lags(),
        )
        return self.framer(cepstra or self.bands, bank)


class MFCC(MFCCParams, LogMel):
    @property
    def names(self) -> tuple[str, ...]:
        prefixes = ("", "Δ", "ΔΔ")[: self.deltas + 1]
        return tuple(f"{prefix}c{n}" for prefix in prefixes for n in range(self.coefficients))

    @property
    def latency(self) -> float:
        return self.first_centre + self.deltas * _DELTA_CONTEXT * self.hop

    @property
    def _width(self) -> int:
        return self.coefficients * (self.deltas + 1)

    def stream(self) -> FrameStream:
        from phonotope_plugins.features.filterbank import with_deltas

        if self.coefficients > self.bands:
            raise InputError(f"{self.bands} bands cannot give {self.coefficients} coefficients.")
        cepstra = self._filter_bank(self.coefficients)
        orders = self.deltas
        if not orders:
            return cepstra
        return ContextStream(
            cepstra, orders * _DELTA_CONTEXT, self._width, lambda rows: with_deltas(rows, orders)
        )

    def to_onnx(self, graph: Graph, samples: str) -> tuple[str, str]:
        from phonotope_plugins.features.filterbank import with_deltas

        logs, count = super().to_onnx(graph, samples)
        cepstra = graph.op("MatMul", logs, dct_rows(self.coefficients, self.bands).T)
        if not self.deltas:
            return cepstra, count
        # The deltas are linear in the neighbouring frames, so unit impulses give their weights.
        context = self.deltas * _DELTA_CONTEXT
        impulses = np.eye(2 * context + 1, dtype=np.float32)
        weights = with_deltas(impulses, self.deltas).reshape(self.deltas + 1, -1)
        matrix = np.kron(weights.T, np.eye(self.coefficients))
        return graph.op("MatMul", onnx_context(graph, cepstra, context), matrix), count

    def _log_bands(self, row: Floats) -> Floats:
        return row[: self.coefficients] @ dct_rows(self.coefficients, self.bands)


class MFCCContext(ContextParams, MFCC):
    @property
    def names(self) -> tuple[str, ...]:
        names = super().names
        offsets = range(-self.context, self.context + 1)
        return tuple(f"{name}[{offset:+d}]" for offset in offsets for name in names)

    @property
    def latency(self) -> float:
        return super().latency + self.context * self.hop

    def unstacked(self) -> tuple[Features, int]:
        settings = {field.name: getattr(self, field.name) for field in fields(MFCCParams)}
        return Features("mfcc", settings), self.context

    def stream(self) -> FrameStream:
        columns = self._width * (2 * self.context + 1)

        def stacked(rows: Floats) -> Floats:
            shape = (len(rows) - 2 * self.context, columns)
            return np.ndarray(shape, rows.dtype, rows, strides=rows.strides).copy()

        return ContextStream(super().stream(), self.context, columns, stacked)

    def to_onnx(self, graph: Graph, samples: str) -> tuple[str, str]:
        frames, count = super().to_onnx(graph, samples)
        return onnx_context(graph, frames, self.context), count

    def _log_bands(self, row: Floats) -> Floats:
        return super()._log_bands(row[self.context * self._width :])
