# SPDX-License-Identifier: MIT
"""Tests the README and the manual against the product."""
